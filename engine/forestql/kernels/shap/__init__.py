"""The kernels of exact SHAP values."""
