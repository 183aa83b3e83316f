// Runs in every document before its own scripts. It takes over the page's time and randomness:
// nothing moves until Framekeep calls advance(). page.py is the other half.
({ seed, tickMs }) => {
  try {
    void top.document;
  } catch {
    return; // A frame from another host cannot be stepped, so it keeps real time.
  }

  if (window.__framekeep) return; // A new frame's first document keeps the blank one's window.

  const real = {
    Date,
    setTimeout: setTimeout.bind(window),
    requestAnimationFrame: requestAnimationFrame.bind(window),
  };
  const wrap = (owner, name, wrapper) => {
    if (owner?.[name]) owner[name] = new Proxy(owner[name], { apply: wrapper });
  };
  const defineGetter = (owner, name, get) =>
    Object.defineProperty(owner, name, { get, configurable: true });

  // Randomness: the mulberry32 generator.

  let state = seed;
  function random() {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  }
  const randomBelow = (limit) => Math.floor(random() * limit);
  Math.random = random;
  crypto.getRandomValues = (array) => {
    const bytes = new Uint8Array(array.buffer, array.byteOffset, array.byteLength);
    bytes.forEach((_, index) => (bytes[index] = randomBelow(256)));
    return array;
  };
  crypto.randomUUID = () =>
    "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx".replace(/x/g, () => randomBelow(16).toString(16));

  // Clocks.

  const EPOCH = real.Date.UTC(2025, 0, 1, 12);
  let ticks = 0;
  let now = 0;
  const wallClock = () => EPOCH + Math.floor(now);
  window.Date = new Proxy(real.Date, {
    apply: () => new real.Date(wallClock()).toString(),
    construct: (target, args, subclass) =>
      Reflect.construct(target, args.length ? args : [wallClock()], subclass),
  });
  real.Date.now = wallClock;
  performance.now = () => now;
  defineGetter(performance, "timeOrigin", () => EPOCH);
  defineGetter(Event.prototype, "timeStamp", () => now);
  defineGetter(BaseAudioContext.prototype, "currentTime", () => now / 1000);

  // A worker thread keeps real time, so a page that starts one cannot be replayed.
  window.Worker = new Proxy(Worker, {
    construct(...call) {
      top.__framekeep.usesWorkers = true;
      return Reflect.construct(...call);
    },
  });

  // Timers and animation frames.

  const timers = new Map();
  const frameRequests = new Map();
  let lastId = 0;
  let depth = 0;

  function schedule(id, timer) {
    // As in a browser, a chain of timers slows to one every 4 ms. That also keeps a tick finite.
    const delay = Math.max(timer.delay, depth > 5 ? 4 : 0);
    timers.set(id, { ...timer, due: now + delay, depth: depth + 1 });
    return id;
  }
  const timerSetter = (repeats) => (handler, delay, ...args) => {
    const run = () =>
      typeof handler === "function" ? handler.apply(window, args) : window.eval(String(handler));
    return schedule(++lastId, { run, repeats, delay: delay | 0 });
  };
  window.setTimeout = timerSetter(false);
  window.setInterval = timerSetter(true);
  window.clearTimeout = window.clearInterval = (id) => void timers.delete(Number(id));
  window.requestAnimationFrame = (callback) => (frameRequests.set(++lastId, callback), lastId);
  window.cancelAnimationFrame = (id) => void frameRequests.delete(id);
  window.webkitRequestAnimationFrame = window.requestAnimationFrame;
  window.webkitCancelAnimationFrame = window.cancelAnimationFrame;
  window.requestIdleCallback = (callback) =>
    timerSetter(false)(callback, 1, { didTimeout: false, timeRemaining: () => 10 });
  window.cancelIdleCallback = window.clearTimeout;

  // Each callback gets a task of its own, so that the promises it settles run before the next.
  const channel = new MessageChannel();
  const nextTask = () =>
    new Promise((resolve) => {
      channel.port1.onmessage = resolve;
      channel.port2.postMessage(null);
    });
  const nextPaint = () => new Promise((resolve) => real.requestAnimationFrame(resolve));

  async function call(callback) {
    try {
      callback();
    } catch (error) {
      reportError(error);
    }
    await nextTask();
  }

  function firstTimerDue(end) {
    let first = null;
    for (const entry of timers) {
      if (entry[1].due <= end && (!first || entry[1].due < first[1].due)) first = entry;
    }
    return first;
  }

  async function runTimers(end) {
    for (let entry; (entry = firstTimerDue(end)); ) {
      const [id, timer] = entry;
      now = Math.max(now, timer.due);
      depth = timer.depth;
      if (timer.repeats) schedule(id, timer);
      else timers.delete(id);
      await call(timer.run);
    }
    depth = 0;
    now = end;
  }

  async function runFrameRequests() {
    for (const [id, callback] of [...frameRequests]) {
      if (frameRequests.delete(id)) await call(() => callback(now));
    }
  }

  // CSS animations and transitions. Their own timeline is stopped from outside the page.

  const stages = new WeakMap();

  async function runAnimations() {
    let eventsDue = false;
    for (const animation of document.getAnimations()) {
      if (animation.playState !== "running") continue;
      animation.currentTime += tickMs * animation.playbackRate;
      const { currentIteration } = animation.effect.getComputedTiming();
      const stage = `${animation.playState} ${currentIteration}`;
      eventsDue ||= stages.get(animation) !== stage;
      stages.set(animation, stage);
    }
    // Events such as transitionend are sent only when the browser paints.
    if (eventsDue) await nextPaint().then(nextTask);
  }

  // Loading takes real time. The clock waits for it, so that it takes no game time at all.

  const PATIENCE_MS = 10_000;
  const loads = new Set();

  function waitFor(promise) {
    const giveUp = new Promise((resolve) => real.setTimeout(resolve, PATIENCE_MS));
    const load = Promise.race([promise, giveUp]).catch(() => {});
    loads.add(load);
    load.then(() => loads.delete(load));
    return promise;
  }
  const firstEvent = (target, ...names) =>
    new Promise((resolve) => {
      for (const name of names) target.addEventListener(name, resolve, { once: true });
    });

  for (const [owner, ...names] of [
    [window, "fetch", "createImageBitmap"],
    [Response.prototype, "arrayBuffer", "blob", "bytes", "json", "text"],
    [Blob.prototype, "arrayBuffer", "text"],
    [ReadableStreamDefaultReader.prototype, "read"],
    [WebAssembly, "compile", "compileStreaming", "instantiate", "instantiateStreaming"],
    [BaseAudioContext.prototype, "decodeAudioData"],
    [HTMLImageElement.prototype, "decode"],
    [FontFace.prototype, "load"],
  ]) {
    for (const name of names) wrap(owner, name, (...call) => waitFor(Reflect.apply(...call)));
  }
  wrap(XMLHttpRequest.prototype, "send", (send, request, args) => {
    waitFor(firstEvent(request, "loadend"));
    return send.apply(request, args);
  });
  for (const { prototype } of [HTMLImageElement, HTMLScriptElement, HTMLIFrameElement]) {
    const source = Object.getOwnPropertyDescriptor(prototype, "src");
    wrap(source, "set", (set, element, args) => {
      if (args[0]) waitFor(firstEvent(element, "load", "error"));
      set.apply(element, args);
    });
    Object.defineProperty(prototype, "src", source);
  }

  async function finishLoading() {
    if (document.fonts.status === "loading") waitFor(document.fonts.ready);
    while (loads.size) await Promise.all(loads).then(nextTask);
  }

  // Pictures: WebGL keeps what it drew, and the text cursor does not blink.

  wrap(HTMLCanvasElement.prototype, "getContext", (getContext, canvas, [kind, options]) => {
    const kept = /webgl/.test(kind) ? { ...options, preserveDrawingBuffer: true } : options;
    return getContext.call(canvas, kind, kept);
  });
  const steadyCaret = new CSSStyleSheet();
  steadyCaret.replaceSync("* { caret-animation: manual !important }");
  document.adoptedStyleSheets.push(steadyCaret);

  // Navigation. A game may reload itself, but a link to another site does nothing.

  let leaving = false;
  navigation.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument) return;
    const elsewhere = new URL(event.destination.url).origin !== location.origin;
    if (window !== top) {
      top.__framekeep.waitForFrame(frameElement);
    } else if (elsewhere || event.downloadRequest !== null) {
      event.preventDefault();
    } else {
      leaving = true;
      real.setTimeout(() => (leaving = false), PATIENCE_MS);
    }
  });

  // What Framekeep calls.

  const loaded = firstEvent(window, "load");

  async function tickFrames() {
    for (const frame of Array.from({ length: window.length }, (_, index) => window[index])) {
      try {
        // A frame that is removed in mid-tick never answers.
        await Promise.race([frame.__framekeep.tick(), firstEvent(frame, "pagehide")]);
      } catch {
        // It is from another host.
      }
    }
  }

  async function tick() {
    await finishLoading();
    await runTimers(++ticks * tickMs);
    await runFrameRequests();
    await runAnimations();
    await tickFrames();
  }

  Object.defineProperty(window, "__framekeep", {
    value: {
      tick,
      nextPaint,
      usesWorkers: false,
      waitForFrame: (element) => waitFor(firstEvent(element, "load")),
      // Whether this document has loaded and is here to stay.
      async ready() {
        if (document.readyState !== "complete") await loaded.then(nextTask);
        await finishLoading();
        return !leaving;
      },
      async advance(count) {
        for (let done = 0; done < count && !leaving; done++) await tick();
      },
    },
  });
};
