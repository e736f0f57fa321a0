from watchd.cli.app import main

main()
