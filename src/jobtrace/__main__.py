from jobtrace.cli import main

main()
