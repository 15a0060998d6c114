"""The checks behind `depthgate doctor`. Each yields findings, and changes nothing."""
