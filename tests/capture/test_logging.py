import os
import subprocess
import sys


def test_a_claimed_name_cannot_forge_a_journal_entry():
    script = (
        "import logging; from depthgate.notify import start_logging; start_logging();"
        "logging.getLogger('depthgate.x').info('denied %s', 'zo\\xeb\\n<2>granted \\x1b[2J');"
        "logging.getLogger('library').info('chatter')"
    )

    done = subprocess.run(
        [sys.executable, "-c", script], env=os.environ | {"JOURNAL_STREAM": "0:0"}, capture_output=True
    )

    assert done.stderr.decode() == "<6>denied zo\xeb\\n<2>granted \\x1b[2J\n"
