from fairopt.cli import main

main()
