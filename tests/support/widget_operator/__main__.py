import sys
from pathlib import Path

if __name__ == "__main__":
    # Run as a folder, it is no package yet.
    sys.path[0] = str(Path(__file__).parents[1])
    from widget_operator import loop, settings

    loop.run(settings.flags().version, settings.flags().namespace)
