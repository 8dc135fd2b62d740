"""An HTTP server with a thread for each request, on the Unix socket that its argument names."""
import http.server
import json
import socketserver
import sys


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        body = json.dumps([{"item": number} for number in range(200)]).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


socketserver.ThreadingUnixStreamServer(sys.argv[1], Handler).serve_forever()
