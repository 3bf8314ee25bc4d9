from courier.cli import main

main(prog_name="courier")
