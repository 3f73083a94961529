"""Is this frame blurred?"""
