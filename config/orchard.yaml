# A slow vehicle that counts on `image_restored` and `citrus`: frames may wait longer for their restoration.
/**:
  ros__parameters:
    max_delay: 1.0
    gate:
      sensitivity: 1.2  # foliage keeps much fine detail under blur
    second_look:
      max_crops: 48  # leaves time for the fruit detector
