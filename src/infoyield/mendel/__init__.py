"""RoboMendel: Harper and Lee's case study, and a robot that makes its discoveries unaided."""
