from kubectl_rollsafe.cli.main import main

main()
