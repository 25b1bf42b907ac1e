"""`--avoid`: the operator's settings under which the new release restarts fewer pods.

settings  an argument, a variable or a ConfigMap's key, and the release with it held
leads     the settings worth a try, and the restarts that each may explain
search    rehearses them, and keeps the fewest that help
charts    the value of a chart that a setting comes from
"""
