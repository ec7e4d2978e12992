from render.cli.command import main

main()
