import subprocess


def archive(target, name):
    """Pack the file that a customer names."""
    subprocess.run(["tar", "-cf", target, "--", name], check=True)
