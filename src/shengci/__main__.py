from shengci.services.cli.app import main

main()
