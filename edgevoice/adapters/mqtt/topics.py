"""Where one lock's messages go. config/mosquitto/edgevoice.acl grants exactly these."""


class Topics:
    def __init__(self, device: str) -> None:
        root = f"edgevoice/{device}"
        self.decision = f"{root}/decision"
        self.prompt = f"{root}/prompt"
        self.status = f"{root}/status"
        self.lockout = f"{root}/lockout"
        self.microphone = f"{root}/microphone"
        self.arm = f"{root}/arm"
