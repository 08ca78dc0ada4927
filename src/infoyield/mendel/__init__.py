"""RoboMendel: Harper and Lee's case study, and a robot that makes its discoveries unaided.

`story` retells the paper with ordinary study files, and stands apart from the rest. For the rest,
start with `discovery.discover`, which sets the `robot` to work in a `garden` and fills a
`notebook`. They share the terms in `genetics`, and `accounts` puts a theory into words.
"""
