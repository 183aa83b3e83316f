"""Playing a sweep on Dask workers that share no disk with the command.

The command submits *slots*: Dask tasks that each play one run after another on their worker's own
disk. A slot and its thread in the command take turns on a `Channel`, and the slot's messages carry
the record's new rows. Only the command writes under `--out`, so a slot that it has stopped
listening to can neither change a run nor get a permit to spend.
"""
