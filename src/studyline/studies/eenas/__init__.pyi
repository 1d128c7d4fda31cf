from .method.networks import build as build
from .method.proxies import proxies as proxies
from .method.ranking import log_ranks as log_ranks
from .method.ranking import log_z_score as log_z_score
from .tools.estimating import estimate as estimate
from .tools.searching import search as search
