# A slow vehicle that counts on `image_restored` and `citrus`: they go first, and frames may wait longer for their restoration.
/**:
  ros__parameters:
    priority: fruit
    max_delay: 1.0
    gate:
      sensitivity: 1.2  # foliage keeps much fine detail under blur
