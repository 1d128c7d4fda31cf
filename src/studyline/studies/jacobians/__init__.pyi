from .tools.probing import block_jacobians as block_jacobians
from .tools.probing import spectra as spectra
