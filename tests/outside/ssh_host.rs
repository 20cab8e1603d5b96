//! A private sshd on loopback with throwaway keys, and a slow link to put before it.

use std::{
    fs,
    io::{Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    os::fd::OwnedFd,
    path::PathBuf,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use crate::support::{World, terminal::Terminal, world::BINARY};

pub const ROUND_TRIP: Duration = Duration::from_millis(200);
const BYTES_A_SECOND: u32 = 64_000 / 8;
/// What IP and TCP add to each packet.
const HEADERS: usize = 52;

pub struct Host<'a> {
    world: &'a World,
    folder: PathBuf,
    address: SocketAddr,
}

impl<'a> Host<'a> {
    /// Each connection gets an sshd of its own, as under inetd, which ends with it.
    pub fn start(world: &'a World) -> Self {
        let folder = world.elsewhere().join("ssh");
        let file = |name| folder.join(name).display().to_string();
        let config = format!(
            "HostKey {}\nAuthorizedKeysFile {}\nAuthenticationMethods publickey\nStrictModes no\n\
             UsePAM no\nPermitUserRC no\nDisableForwarding yes\nSetEnv HOME={}\n",
            file("host"),
            file("user.pub"),
            world.home.display(),
        );
        let config = world.write(file("config"), config);
        for key in ["host", "user"] {
            let mut generate = world.program("ssh-keygen");
            generate.args(["-q", "-t", "ed25519", "-N", "", "-f", &file(key)]);
            assert!(generate.status().expect("openssh-client must be installed").success());
        }
        // sshd wants this folder when it runs as root, and only root can make it.
        fs::create_dir_all("/run/sshd").ok();
        let address = listen(move |socket| {
            let end = || Stdio::from(OwnedFd::from(socket.try_clone().unwrap()));
            let mut sshd = Command::new("/usr/sbin/sshd");
            sshd.env_clear().args(["-i", "-q", "-f"]).arg(&config).stdin(end()).stdout(end());
            let mut sshd = sshd.spawn().expect("openssh-server must be installed");
            thread::spawn(move || sshd.wait());
        });
        Self { world, folder, address }
    }

    /// The same host behind 200 ms of round trip and 64 kbit/s each way.
    pub fn far_away(self) -> Self {
        let host = self.address;
        let address = listen(move |client| {
            let server = TcpStream::connect(host).unwrap();
            server.set_nodelay(true).unwrap();
            carry(client.try_clone().unwrap(), server.try_clone().unwrap());
            carry(server, client);
        });
        Self { address, ..self }
    }

    /// `ssh -t` to altatui in the project. The terminal's process is the ssh client.
    pub fn login(&self, arguments: &[&str]) -> Terminal {
        let variables = self.world.variables.iter();
        let variables: Vec<_> =
            variables.map(|(name, value)| format!("{name}={}", value.display())).collect();
        let program = [BINARY, "-C", self.world.project.to_str().unwrap()];
        let words =
            variables.iter().map(String::as_str).chain(program).chain(arguments.iter().copied());
        let remote = format!("exec env {}", shlex::try_join(words).unwrap());
        let file = |name| self.folder.join(name).display().to_string();
        let options = [
            "-F/dev/null",
            "-oLogLevel=ERROR",
            "-oBatchMode=yes",
            "-oIdentitiesOnly=yes",
            "-oStrictHostKeyChecking=accept-new",
            &format!("-oUserKnownHostsFile={}", file("known")),
            &format!("-i{}", file("user")),
            &format!("-p{}", self.address.port()),
            "-t",
            "127.0.0.1",
            &remote,
        ];
        Terminal::spawn(self.world, "ssh", &options, (80, 24))
    }
}

fn listen(serve: impl Fn(TcpStream) + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            socket.set_nodelay(true).unwrap();
            serve(socket);
        }
    });
    address
}

/// One direction of the link. Its queue has no limit, so whatever is sent too fast delays the rest.
fn carry(mut from: TcpStream, mut to: TcpStream) {
    let (wire, arrivals) = mpsc::channel();
    thread::spawn(move || {
        let (mut packet, mut sent) = ([0; 1448], Instant::now());
        while let Ok(length @ 1..) = from.read(&mut packet) {
            let on_the_wire = Duration::from_secs((length + HEADERS) as u64) / BYTES_A_SECOND;
            sent = sent.max(Instant::now()) + on_the_wire;
            wire.send((sent + ROUND_TRIP / 2, packet[..length].to_vec())).ok();
        }
    });
    thread::spawn(move || {
        for (due, packet) in arrivals {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&packet).ok();
        }
        to.shutdown(Shutdown::Write).ok();
    });
}
