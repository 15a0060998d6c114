from depthgate.cli.main import main

main(prog_name="depthgate")
