//! The model over HTTP.

mod protocol;

use std::io::Read;
use std::net::{SocketAddr, TcpListener};

use driftwell_inference::{Error, Model, Threads};
use tiny_http::{Header, Request, Response, Server};

use protocol::Refusal;

/// Bytes of a request that are allowed for each number that it could need, and beyond those.
const LIMIT: [usize; 2] = [64, 1 << 20];

/// Takes the address, so that one in use is refused before any work is done.
pub fn listen(address: SocketAddr) -> Result<Server, Error> {
    let bind = || {
        let listener = TcpListener::bind(address)?;
        // Otherwise a reply in two writes waits 40 ms on a connection that is kept alive.
        socket2::SockRef::from(&listener).set_tcp_nodelay(true)?;
        Server::from_listener(listener, None)
    };
    bind().map_err(|error| {
        Error::Input(format!("{address} cannot be served: {error}; change --port or --host"))
    })
}

/// Answers requests until the process is stopped.
pub fn serve(server: &Server, model: &Model, threads: &Threads) {
    let names = if model.observations() == 0 { "model" } else { "models \"forward\" and" };
    println!("Serving the {names} \"posterior\" at http://{}", server.server_addr());
    std::thread::scope(|scope| {
        // A thread for each, so that a client which stalls holds up no other.
        for request in server.incoming_requests() {
            scope.spawn(|| respond(request, model, threads));
        }
    });
}

fn respond(mut request: Request, model: &Model, threads: &Threads) {
    let limit = LIMIT[0] * (2 * model.dimension() + model.observations()) + LIMIT[1];
    let (method, path) = (request.method().to_string(), request.url().to_owned());
    let answer = body(&mut request, limit).and_then(|body| {
        threads
            .run(|| protocol::answer(model, &method, &path, &body))
            .expect("nothing interrupts these threads")
    });
    let (status, reply) =
        answer.map_or_else(|refusal| (refusal.status, refusal.reply()), |reply| (200, reply));
    let json = Header::from_bytes("Content-Type", "application/json").expect("a valid header");
    let response = Response::from_string(reply.to_string()).with_status_code(status).with_header(json);
    if let Err(error) = request.respond(response) {
        log::debug!("a reply was not delivered: {error}");
    }
}

fn body(request: &mut Request, limit: usize) -> Result<Vec<u8>, Refusal> {
    let too_long = || Refusal {
        status: 413,
        ..Refusal::invalid(format!("the request is over the limit of {limit} bytes"))
    };
    if request.body_length() > Some(limit) {
        return Err(too_long());
    }
    let mut body = Vec::new();
    let read = request.as_reader().take(limit as u64 + 1).read_to_end(&mut body);
    read.map_err(|error| Refusal::invalid(format!("the request cannot be read: {error}")))?;
    if body.len() > limit { Err(too_long()) } else { Ok(body) }
}
