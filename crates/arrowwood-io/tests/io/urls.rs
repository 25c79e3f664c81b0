//! URLs. `just test-remote` tests them against real servers.

use std::path::Path;

use arrowwood_io::{is_url, shown_path};

#[test]
fn a_url_is_shown_without_its_secrets() {
    for (url, shown) in [
        ("https://me:secret@host:8080/a%20b.csv?sig=secret#secret", "https://host:8080/a%20b.csv"),
        ("https://secret@[::1]:80/a@b?to=me@secret", "https://[::1]:80/a@b"),
        ("https://me:se/cr@et@host/a?to=me@secret", "https://host/a"),
        ("https://me:se?cret@host/a", "https://host/a"),
        ("https://me:secret@host/a@b.csv", "https://host/a@b.csv"),
        ("https://me:[s/cret@host/a", "https://host/a"),
        ("HTTPS:/host?secret", "HTTPS://host"),
        ("s3://bucket/month=1?/part-?.csv", "s3://bucket/month=1?/part-?.csv"),
        ("az://box/part-?.csv?sv=1&sig=a/secret", "az://box/part-?.csv"),
        ("abfss://box@account.dfs.core.windows.net/a", "abfss://box@account.dfs.core.windows.net/a"),
        ("ftp://me:secret@host/a", "ftp://host/a"),
    ] {
        assert_eq!((is_url(url.as_ref()), shown_path(url.as_ref()).as_str()), (true, shown));
    }
    for path in ["C://data/a?b=c", "at=10:/a", "logs:/a", "./s3://a"] {
        assert_eq!((is_url(Path::new(path)), shown_path(path.as_ref()).as_str()), (false, path));
    }
}

#[cfg(feature = "remote")]
#[test]
fn a_url_can_be_read_from_inside_another_runtime() {
    use std::io::{BufRead, BufReader, Write};

    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/t.csv", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            BufReader::new(&stream).lines().map_while(Result::ok).find(String::is_empty);
            _ = stream.write_all(b"HTTP/1.0 200 OK\r\n\r\nx\n1\n2\n");
        }
    });
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let read = async { crate::files::shown(arrowwood_io::Source::open(&[url], &Default::default())) };
    assert_eq!(runtime.block_on(read).unwrap(), "x Int64 1|2");
}
