from unbubble.cli import main

main()
