"""What all Kubernetes objects share: metadata, kinds, selectors and quantities."""

from respread.meta.kinds import Kind, Kinds, Unreadable
from respread.meta.objects import LONG_AGO, Json, Labels, Owner, Record, Wire, WireObject
from respread.meta.selectors import HOSTNAME, ZONE, Selector
