from bystander.cli.main import main

main()
