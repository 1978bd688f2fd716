'use strict';

require('./steps.js').install('main');
