from edgevoice.cli import main

main()
