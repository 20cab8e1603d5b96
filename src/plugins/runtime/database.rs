//! A connection to a plugin's own SQLite file, on a thread of its own, so that it holds up nobody.

use std::{
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, mpsc},
    thread,
    time::Duration,
};

use alta_plugin_api::wire::Sql;
use anyhow::{Context, bail, ensure};
use rusqlite::{
    Column, InterruptHandle, TransactionBehavior, params_from_iter,
    types::{Value as Cell, ValueRef},
};
use serde_json::{Map, Value, from_slice, json};
use tokio::sync::oneshot;

use crate::config::private_dir;

const BUSY: Duration = Duration::from_secs(5);
const MAX_RESULT: usize = 8 << 20;

type Order = (Sql, oneshot::Sender<anyhow::Result<Value>>);

/// Dropping it ends the statement under way, and rolls back what was not committed.
pub struct Connection {
    orders: mpsc::Sender<Order>,
    interrupt: Arc<OnceLock<InterruptHandle>>,
}

impl Connection {
    pub fn open(file: PathBuf) -> std::io::Result<Self> {
        let ((orders, ordered), interrupt) = (mpsc::channel(), Arc::new(OnceLock::new()));
        let shared = interrupt.clone();
        thread::Builder::new().spawn(move || work(&file, &shared, ordered))?;
        Ok(Self { orders, interrupt })
    }

    /// Statements run in the order of these calls, whenever their futures are polled.
    pub fn run(&self, sql: Sql) -> impl Future<Output = anyhow::Result<Value>> + use<> {
        let (sender, outcome) = oneshot::channel();
        let _ = self.orders.send((sql, sender));
        async { outcome.await.context("the database was closed")? }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.interrupt.get().inspect(|handle| handle.interrupt());
    }
}

fn work(file: &Path, interrupt: &OnceLock<InterruptHandle>, orders: mpsc::Receiver<Order>) {
    let mut opened = None;
    for (sql, outcome) in orders.iter().filter(|(_, outcome)| !outcome.is_closed()) {
        let attempt = || {
            let connection = match &mut opened {
                Some(connection) => connection,
                none => none.insert(connect(file)?),
            };
            interrupt.get_or_init(|| connection.get_interrupt_handle());
            perform(connection, sql)
        };
        let _ = outcome.send(attempt());
    }
}

/// The journal is SQLite's default one, which is safe on a network file system too.
fn connect(file: &Path) -> anyhow::Result<rusqlite::Connection> {
    let failed = || format!("cannot open {}", file.display());
    file.parent().map_or(Ok(()), private_dir).with_context(failed)?;
    let connection = rusqlite::Connection::open(file).with_context(failed)?;
    connection.busy_timeout(BUSY)?;
    Ok(connection)
}

fn perform(connection: &mut rusqlite::Connection, sql: Sql) -> anyhow::Result<Value> {
    Ok(match sql {
        Sql::Migrate(steps) => migrate(connection, &steps).map(|()| Value::Null)?,
        Sql::Execute(sql, parameters) => {
            connection.execute(&sql, params_from_iter(cells(parameters)?))?.into()
        }
        Sql::Query(sql, parameters) => query(connection, &sql, cells(parameters)?)?.into(),
        Sql::Close => Value::Null,
    })
}

fn migrate(connection: &mut rusqlite::Connection, steps: &[String]) -> anyhow::Result<()> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let done: u32 = transaction.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let known = steps.len();
    ensure!(
        done as usize <= known,
        "the database has had {done} steps, and only {known} are known"
    );
    for (number, step) in (1_u32..).zip(steps).skip(done as usize) {
        transaction.execute_batch(step).with_context(|| format!("step {number} failed"))?;
        transaction.pragma_update(None, "user_version", number)?;
    }
    Ok(transaction.commit()?)
}

fn query(
    connection: &rusqlite::Connection,
    sql: &str,
    parameters: Vec<Cell>,
) -> anyhow::Result<Vec<Map<String, Value>>> {
    let mut statement = connection.prepare(sql)?;
    let described = |it: Column| (it.name().to_owned(), it.decl_type().map(str::to_uppercase));
    let columns: Vec<_> = statement.columns().map(described).collect();
    let mut rows = statement.query(params_from_iter(parameters))?;
    let (mut objects, mut bytes) = (Vec::new(), 0);
    while let Some(row) = rows.next()? {
        let mut object = Map::new();
        for (index, (column, declared)) in columns.iter().enumerate() {
            let value = match (row.get_ref(index)?, declared.as_deref()) {
                (ValueRef::Null, _) => Value::Null,
                (ValueRef::Integer(number), Some("BOOLEAN" | "BOOL")) => (number != 0).into(),
                (ValueRef::Integer(number), _) => number.into(),
                (ValueRef::Real(number), _) => number.into(),
                (ValueRef::Text(text), Some("JSON")) if let Ok(value) = from_slice(text) => value,
                (ValueRef::Text(text), _) => String::from_utf8_lossy(text).into(),
                (ValueRef::Blob(blob), _) => json!(blob[..blob.len().min(MAX_RESULT)]),
            };
            bytes += column.len() + value.to_string().len() + 4;
            ensure!(bytes <= MAX_RESULT, "the rows are larger than 8 MB; add a LIMIT");
            object.insert(column.clone(), value);
        }
        objects.push(object);
    }
    Ok(objects)
}

/// An array or an object among the parameters is stored as its JSON text.
fn cells(parameters: Value) -> anyhow::Result<Vec<Cell>> {
    let values = match parameters {
        Value::Null => Vec::new(),
        Value::Array(values) => values,
        other => bail!("the parameters are a JSON array, not {other}"),
    };
    let cell = |value: Value| match value {
        Value::Null => Cell::Null,
        Value::Bool(truth) => truth.into(),
        Value::Number(number) => number.as_i64().map_or(number.as_f64().into(), Cell::Integer),
        Value::String(text) => text.into(),
        nested => nested.to_string().into(),
    };
    Ok(values.into_iter().map(cell).collect())
}
