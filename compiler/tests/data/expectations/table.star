def table(decision, commands):
    """Expects `decision` for each line of `commands`. A line break in a command is written ⏎."""
    for line in commands.strip().split("\n"):
        expect(line.strip().replace("⏎", "\n"), decision)
