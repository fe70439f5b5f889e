//! Properties of the pure model, without a server.
