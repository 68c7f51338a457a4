const SERVER = null;
