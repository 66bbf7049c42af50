from citescope.cli import main

main()
