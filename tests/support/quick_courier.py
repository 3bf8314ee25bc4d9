"""The `courier` command, with the durations that COURIER_TEST_TIMING holds as JSON."""

import json
import os

from courier.cli import main
from courier.model.timing import Timing

if __name__ == "__main__":
    main(prog_name="courier", obj=Timing(**json.loads(os.environ["COURIER_TEST_TIMING"])))
