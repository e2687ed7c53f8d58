"""GStreamer's RTSP server as a camera: video, and the PCM that reaches a UDP port. Run by Debian's Python.

usage: rtsp_server.py PORT PCM_PORT ENCODER [USER PASSWORD]
"""

import sys

import gi

gi.require_versions({"Gst": "1.0", "GstRtsp": "1.0", "GstRtspServer": "1.0"})
from gi.repository import GLib, Gst, GstRtsp, GstRtspServer  # noqa: E402

port, pcm_port, encoder, *login = sys.argv[1:]
Gst.init(None)
video = "videotestsrc is-live=true ! video/x-raw,format=I420,width=64,height=64,framerate=5/1 ! jpegenc"
audio = (
    f"udpsrc address=127.0.0.1 port={pcm_port} buffer-size=2000000 "
    "! rawaudioparse sample-rate=16000 num-channels=1 ! audioconvert ! audioresample"
)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    f"( {video} ! rtpjpegpay name=pay0 " + (f"{audio} ! {encoder} name=pay1 )" if encoder else ")")
)
factory.set_shared(True)


def unpaced(_, media):
    """The PCM comes in real time, so it is sent on as it comes, however late."""

    def free(sink):
        if sink.find_property("sync"):
            sink.set_property("sync", False)

    media.connect("new-state", lambda *_: media.get_element().get_parent().iterate_sinks().foreach(free))


factory.connect("media-configure", unpaced)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=port)
if login:
    token, permissions = GstRtspServer.RTSPToken(), GstRtspServer.RTSPPermissions()
    token.set_string("media.factory.role", "user")
    for permission in ("media.factory.access", "media.factory.construct"):
        permissions.add_permission_for_role("user", permission, True)
    factory.set_permissions(permissions)
    auth = GstRtspServer.RTSPAuth()
    auth.set_supported_methods(GstRtsp.RTSPAuthMethod.DIGEST)
    auth.add_digest(*login, token)
    server.set_auth(auth)
server.get_mount_points().add_factory("/door", factory)
assert server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
