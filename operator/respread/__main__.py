from respread.cli.main import main

main()
