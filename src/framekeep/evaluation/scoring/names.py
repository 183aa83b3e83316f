"""Naming pools of runs: by their arm, or else by the settings in which they differ."""

import functools
import hashlib
import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from framekeep.agent.presets import PRESETS, make_settings
from framekeep.evaluation.scoring.scores import RunScore
from framekeep.memory.schema import Mark
from framekeep.models.kinds import kind_of
from framekeep.shared.grouping import group_by
from framekeep.shared.settings import PLUMBING, settings_of_kind

type Pool = Sequence[RunScore]

_MAX_VALUE = 48
_MAX_DEFAULTS_SHOWN = 2
_FIRST = ("model", "preset")


def player_name(pool: Pool) -> str:
    """The model. Replays of several files are just `replay`."""
    first = pool[0].model
    return first if all(run.model == first for run in pool) else kind_of(first).name


def differing_settings(pools: Sequence[Pool]) -> list[dict[str, Any]]:
    """Each pool's value of every setting that is not the same in all.

    Tables are opened up, as in `env.render`. What merely follows from the presets is left out, and
    so is plumbing, except for a `base_url` that alone tells two pools apart.
    """
    settings = [_deciding(pool) for pool in pools]
    known = [
        (values, pool) for values, pool in zip(settings, pools, strict=True) if pool[0].settings
    ]
    keys = [
        key
        for key in dict.fromkeys(key for values in settings for key in values)
        if _varies([values.get(key) for values, _ in known])
        and any(_is_chosen(values, key) for values, _ in known)
    ]
    if _varies([values["model"] for values in settings]) and "model" not in keys:
        keys.insert(0, "model")
    twins = group_by(known, lambda pair: repr([pair[0].get(key) for key in keys]))
    if any(
        _varies([pool[0].settings["base_url"] for _, pool in alike]) for alike in twins.values()
    ):
        keys.append("base_url")
        for values, pool in known:
            values["base_url"] = pool[0].settings["base_url"]
    return [{key: values.get(key) for key in keys} for values in settings]


def settings_text(pool: Pool, differing: Mapping[str, Any]) -> str:
    """As in `model=chat/qwen, effort=low`. A value that is the preset's own is mostly left out."""
    if not pool[0].settings:
        return ""
    values = {"preset": pool[0].preset, **differing}
    shown = [key for key in differing if _is_chosen(values, key)]
    if not shown and len(differing) > _MAX_DEFAULTS_SHOWN:
        return "defaults"
    return ", ".join(f"{key}={value_text(key, differing[key])}" for key in shown or differing)


def value_text(key: str, value: Any) -> str:
    """A long value, such as a prompt, is cut short, and a digest tells it from a similar one."""
    if value is None:
        return "default"
    if isinstance(value, list) and value and all(isinstance(item, str) for item in value):
        value = "+".join(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = " ".join(value.split()) if isinstance(value, str) else json.dumps(value)
    if key in (*_FIRST, "context_policy", "base_url") or len(text) <= _MAX_VALUE:
        return text
    digest = hashlib.sha256(json.dumps(value).encode()).hexdigest()[:4]
    return f'"{text[: _MAX_VALUE // 2]}..." ({digest})'


def pool_names(pools: Sequence[Pool]) -> list[str]:
    """A name for each pool that no other has."""
    unnamed = [pool for pool in pools if not pool[0].arm]
    # Beside arms, a pool is told by how it differs from them too.
    texts = _settings_texts(pools) if unnamed else [""] * len(pools)
    names = [
        pool[0].arm or text or _plain_name(pool) for pool, text in zip(pools, texts, strict=True)
    ]
    for tell in _TIE_BREAKERS:
        for tied in group_by(range(len(pools)), names.__getitem__).values():
            words = tell([pools[index] for index in tied]) if len(tied) > 1 else []
            if _varies(words):
                for index, word in zip(tied, words, strict=True):
                    names[index] += f" ({word})" if word else ""
    return names


def _settings_texts(pools: Sequence[Pool]) -> list[str]:
    return list(map(settings_text, pools, differing_settings(pools)))


_TIE_BREAKERS: Sequence[Callable[[Sequence[Pool]], list[str]]] = (
    _settings_texts,
    lambda pools: [pool[0].part for pool in pools],
    lambda pools: [pool[0].measure for pool in pools],
    lambda pools: [Mark.FORKED if Mark.FORKED in pool[0].marks else "" for pool in pools],
    lambda pools: [_code_version(pool) for pool in pools],
    lambda pools: [f"prompt and tools {pool[0].setup}" for pool in pools],
)


def _code_version(pool: Pool) -> str:
    versions = pool[0].settings.get("code_versions", {})
    return ", ".join(f"{name} code {version}" for name, version in versions.items())


def _plain_name(pool: Pool) -> str:
    preset = pool[0].preset
    return player_name(pool) + ("" if preset in ("", "default") else f", {preset}")


def _deciding(pool: Pool) -> dict[str, Any]:
    left_out = {"seed", "code_versions", *_FIRST, *settings_of_kind(PLUMBING)}
    rest = {key: value for key, value in pool[0].settings.items() if key not in left_out}
    return {"model": player_name(pool), "preset": pool[0].preset, **dict(_flattened(rest))}


def _flattened(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value


def _is_chosen(values: Mapping[str, Any], key: str) -> bool:
    """Whether the value is anything but what the preset gives."""
    return key in _FIRST or values.get(key) != _of_preset(values["preset"]).get(key)


@functools.cache
def _of_preset(name: str) -> dict[str, Any]:
    settings = make_settings({"preset": name} if name in PRESETS else {})
    return dict(_flattened(settings.model_dump(mode="json")))


def _varies(values: Sequence[Any]) -> bool:
    return any(value != values[0] for value in values)
