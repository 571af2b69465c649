//! Data representations: how elements in memory become bytes in a file.

use std::sync::Arc;

use muster_base::Result;
use muster_datatype::{Buffer, Datatype};

#[derive(Clone)]
pub struct Representation {
    pub name: Arc<str>,
    /// `None` if the file holds the bytes of memory.
    pub conversion: Option<Arc<dyn Conversion>>,
}

pub trait Conversion: Send + Sync {
    /// The bytes that a predefined type takes in the file.
    fn size_of(&self, predefined: &'static Datatype) -> Result<usize>;

    /// Converts all of `data`.
    fn write(&self, data: Buffer, file: &mut [u8]) -> Result<()>;

    /// Fills the first `count` times `unit` of `into`. The unit is its datatype or that type's element.
    fn read(&self, file: &[u8], into: Buffer, count: usize, unit: &Datatype) -> Result<()>;
}

impl Representation {
    pub fn native() -> Self {
        Self { name: "native".into(), conversion: None }
    }

    /// One of the three that the standard defines.
    pub fn predefined(name: &str) -> Option<Self> {
        let conversion: Option<Arc<dyn Conversion>> = match name.to_ascii_lowercase().as_str() {
            "native" | "internal" => None,
            "external32" => Some(Arc::new(External32)),
            _ => return None,
        };
        Some(Self { name: name.into(), conversion })
    }

    /// The type as it lies in a file.
    pub fn in_file(&self, datatype: &Datatype) -> Result<Datatype> {
        match &self.conversion {
            Some(conversion) => datatype.represented(|predefined| conversion.size_of(predefined)),
            None => Ok(datatype.clone()),
        }
    }
}

struct External32;

impl Conversion for External32 {
    fn size_of(&self, predefined: &'static Datatype) -> Result<usize> {
        Ok(predefined.external_size())
    }

    fn write(&self, data: Buffer, file: &mut [u8]) -> Result<()> {
        data.datatype().to_external(data.count(), &data.to_vec(), file)
    }

    fn read(&self, file: &[u8], into: Buffer, count: usize, unit: &Datatype) -> Result<()> {
        let mut native = vec![0; count * unit.size()];
        unit.from_external(count, file, &mut native);
        into.unpack(0, &native);
        Ok(())
    }
}
