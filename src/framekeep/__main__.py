from framekeep.cli import main

main()
