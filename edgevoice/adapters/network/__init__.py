"""A camera's or doorbell's RTSP or HTTP stream as the microphone."""
