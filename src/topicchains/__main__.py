from topicchains.cli import main

main(prog_name="topicchains")
