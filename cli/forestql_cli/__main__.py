from forestql_cli.app import main

main()
