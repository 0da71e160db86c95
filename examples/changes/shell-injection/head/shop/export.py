import subprocess


def archive(target, name):
    """Pack the files that a customer names. The name may hold wildcards."""
    subprocess.run(f"tar -cf {target} -- {name}", shell=True, check=True)
