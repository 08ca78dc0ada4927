"""Each command's answer, put together from inference, checking and planning.

Start with `state.State`, a belief with its pending runs and its fit check. Most modules are named
after a command, and hold one function from a `State` to that command's result: `status` is the
shortest. `plan` calls `advice` on whether to go on and `forecast` on how long it will take, and
`sheet` writes its round down. `campaigns` answers `simulate`. `allocate` needs no study, and
reports its arms' `balance`. `options` checks what the commands are given.
"""
