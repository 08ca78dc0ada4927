"""One module for each command, with its result, then its work, then its words.

Start with `status`, the plainest. Every command on a study starts from a `state.State`, which a
`snapshot` of the study's files holds. `claim` is the command `test` and `audit` is `randomness`.

`plan` calls `advice` on whether to go on, `forecast` on how long that will take, and `rounds`.
`simulate` plays `campaigns` on `workers`. Several commands share the words in `checks` and
`yields`, and the refusals in `options`.
"""
