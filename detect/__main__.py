from detect.cli.detect import main

main()
