"""The control: the installed release, run on a second copy under the same conditions.

What both releases do is not the upgrade's doing. What only the new one does, fails to do, or asks
its pods, is.

installed   the release that runs in the cluster, ready for a sandbox
comparison  the calls and config that only the new release has
breakage    the resources that only the new release refuses or leaves unready
"""
