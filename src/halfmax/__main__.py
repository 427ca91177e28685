from halfmax.cli.commands import main

main()
