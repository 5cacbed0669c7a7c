"""The paper's search: register programs, varied blindly."""
