def add_monotonicity(*a): pass
def add_performance(*a): return {}
def add_segments(*a): return []
def add_weak_segments(*a): pass
def add_stability(*a): pass
